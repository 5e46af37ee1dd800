#include "lib/verdict.h"

int main(void)
{
    return EXIT_NOTHING_RAN;
}
