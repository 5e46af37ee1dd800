#ifndef CHECKS_MCE_CONFIG_H
#define CHECKS_MCE_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

struct mce_config {
    uint64_t max_corrected;
    uint64_t max_ecc_corrected;
    bool fast_polling;
};

#endif
