#ifndef CHECKS_SMART_CONFIG_H
#define CHECKS_SMART_CONFIG_H

#include "checks/smart/self_test_log.h"
#include "lib/options.h"

struct smart_config {
    enum self_test_kind test;
    struct option_text type;
    double timeout; /* 0: from the drive's estimate */
    double poll_interval;
};

#endif
