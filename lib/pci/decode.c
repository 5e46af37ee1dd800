/* The registers of configuration space. */
#include "lib/pci/function.h"

enum header_register {
    VENDOR_ID = 0x00,
    DEVICE_ID = 0x02,
    COMMAND = 0x04,
    STATUS = 0x06,
    REVISION_AND_CLASS = 0x08,
    HEADER_TYPE = 0x0e,
    CARDBUS_CAPABILITY_LIST = 0x14,
    SECONDARY_BUS = 0x19,
    SUBORDINATE_BUS = 0x1a,
    SECONDARY_STATUS = 0x1e,
    CAPABILITY_LIST = 0x34,
};

enum {
    HEADER_BRIDGE = 1,
    HEADER_CARDBUS = 2
};
enum {
    COMMAND_BUS_MASTER = 1 << 2,
    STATUS_CAPABILITIES = 1 << 4,
    STATUS_66_MHZ = 1 << 5
};
enum {
    CAPABILITY_POWER = 0x01,
    CAPABILITY_PCIX = 0x07,
    CAPABILITY_EXPRESS = 0x10
};

/* Offsets within those capabilities. */
enum {
    POWER_CONTROL = 0x04,
    PCIX_SECONDARY_STATUS = 0x02,
    PCIX_STATUS_HIGH = 0x06,
    EXPRESS_FLAGS = 0x02,
    EXPRESS_LINK_CAPABILITIES = 0x0c,
    EXPRESS_LINK_STATUS = 0x12,
    EXPRESS_LINK_CONTROL_2 = 0x30,
};

/* A device's status, from bit 16 on, and a bridge's secondary status share these. */
enum {
    PCIX_64_BIT = 1 << 0,
    PCIX_133 = 1 << 1,
    PCIX_266 = 1 << 14,
    PCIX_533 = 1 << 15
};
enum {
    LINK_STATUS_TRAINING = 1 << 11
};

/* Bytes that were not read count as 0, which every field takes for "unknown" or "no". */
static unsigned byte_at(const struct pci_facts *facts, size_t offset)
{
    return offset < facts->config_size ? facts->config[offset] : 0;
}

static unsigned word_at(const struct pci_facts *facts, size_t offset)
{
    return byte_at(facts, offset) | byte_at(facts, offset + 1) << 8;
}

static unsigned header_type(const struct pci_facts *facts)
{
    return byte_at(facts, HEADER_TYPE) & 0x7f;
}

bool pci_header_has_capabilities(const uint8_t header[CONFIG_HEADER_SIZE])
{
    return (header[STATUS] & STATUS_CAPABILITIES) != 0;
}

/* 0 if there is none. The list may loop, so no more entries are followed than can fit. */
static size_t find_capability(const struct pci_facts *facts, unsigned id)
{
    if (!pci_header_has_capabilities(facts->config)) {
        return 0;
    }
    size_t link = header_type(facts) == HEADER_CARDBUS ? CARDBUS_CAPABILITY_LIST : CAPABILITY_LIST;
    for (unsigned hops = 0; hops < (CONFIG_STANDARD_SIZE - CONFIG_HEADER_SIZE) / 4; hops++) {
        size_t offset = byte_at(facts, link) & ~3U;
        if (offset < CONFIG_HEADER_SIZE || byte_at(facts, offset) == 0xff) {
            break;
        }
        if (byte_at(facts, offset) == id) {
            return offset;
        }
        link = offset + 1;
    }
    return 0;
}

static struct pcie_link link_of(unsigned bits)
{
    return (struct pcie_link){.generation = bits & 0xf, .lanes = bits >> 4 & 0x3f};
}

static enum pcie_role role_of(unsigned port_type)
{
    switch (port_type) {
    case 0: /* endpoint */
    case 1: /* legacy endpoint */
    case 7: /* bridge from PCI Express to PCI or PCI-X */
        return PCIE_ROLE_DEVICE;
    case 5: /* upstream port */
        return PCIE_ROLE_SWITCH;
    case 4: /* root port */
    case 6: /* downstream port */
    case 8: /* bridge from PCI or PCI-X to PCI Express */
        return PCIE_ROLE_PORT;
    default:
        return PCIE_ROLE_INTEGRATED;
    }
}

static void decode_express(struct pci_function *function, size_t at)
{
    const struct pci_facts *facts = &function->facts;
    unsigned flags = word_at(facts, at + EXPRESS_FLAGS);
    function->role = role_of(flags >> 4 & 0xf);
    if (function->role == PCIE_ROLE_INTEGRATED) {
        return;
    }
    function->link_capable = link_of(word_at(facts, at + EXPRESS_LINK_CAPABILITIES));
    unsigned status = word_at(facts, at + EXPRESS_LINK_STATUS);
    if ((status & LINK_STATUS_TRAINING) == 0) {
        function->link_running = link_of(status);
    }
    if ((flags & 0xf) >= 2) {
        function->target_generation = word_at(facts, at + EXPRESS_LINK_CONTROL_2) & 0xf;
    }
}

static struct bus_speed pcix_capable(unsigned status)
{
    return (struct bus_speed){
        .mode = status & PCIX_533   ? BUS_MODE_PCIX_533
                : status & PCIX_266 ? BUS_MODE_PCIX_266
                : status & PCIX_133 ? BUS_MODE_PCIX_133
                                    : BUS_MODE_PCIX_66,
        .bits = status & PCIX_64_BIT ? 64 : 32,
    };
}

/* The field has four bits. lspci reads three, and so shows the 266 modes as 66 to 133. */
static enum bus_mode pcix_running(unsigned secondary_status)
{
    // clang-format off
    static const enum bus_mode modes[16] = {
        BUS_MODE_PCI_33_OR_66, BUS_MODE_PCIX_66, BUS_MODE_PCIX_100, BUS_MODE_PCIX_133,
        BUS_MODE_UNKNOWN, BUS_MODE_PCIX_66, BUS_MODE_PCIX_100, BUS_MODE_PCIX_133, /* with ECC */
        BUS_MODE_UNKNOWN, BUS_MODE_PCIX_266_AT_66, BUS_MODE_PCIX_266_AT_100, BUS_MODE_PCIX_266,
        BUS_MODE_UNKNOWN, BUS_MODE_PCIX_533_AT_66, BUS_MODE_PCIX_533_AT_100, BUS_MODE_PCIX_533,
    };
    // clang-format on
    return modes[secondary_status >> 6 & 0xf];
}

static struct bus_speed conventional_capable(unsigned status)
{
    return (struct bus_speed){.mode = status & STATUS_66_MHZ ? BUS_MODE_PCI_66 : BUS_MODE_PCI_33};
}

static void decode_parallel(struct pci_function *function)
{
    const struct pci_facts *facts = &function->facts;
    size_t at = find_capability(facts, CAPABILITY_PCIX);
    function->is_pcix = at != 0;
    function->bus_capable = function->is_pcix ? pcix_capable(word_at(facts, at + PCIX_STATUS_HIGH))
                                              : conventional_capable(word_at(facts, STATUS));
    if (header_type(facts) == HEADER_CARDBUS) {
        function->secondary_capable = (struct bus_speed){BUS_MODE_PCI_33, 32};
    } else if (function->is_bridge && function->is_pcix) {
        unsigned status = word_at(facts, at + PCIX_SECONDARY_STATUS);
        function->secondary_capable = pcix_capable(status);
        function->secondary_running = pcix_running(status);
    } else if (function->is_bridge) {
        function->secondary_capable = conventional_capable(word_at(facts, SECONDARY_STATUS));
    }
}

static void decode_capabilities(struct pci_function *function)
{
    const struct pci_facts *facts = &function->facts;
    size_t power = find_capability(facts, CAPABILITY_POWER);
    if (power != 0 && (word_at(facts, power + POWER_CONTROL) & 3) != 0) {
        function->asleep = true;
    }
    size_t express = find_capability(facts, CAPABILITY_EXPRESS);
    if (express != 0) {
        decode_express(function, express);
    }
    decode_parallel(function);
}

static void decode_header(struct pci_function *function)
{
    const struct pci_facts *facts = &function->facts;
    function->vendor_id = (uint16_t)word_at(facts, VENDOR_ID);
    function->device_id = (uint16_t)word_at(facts, DEVICE_ID);
    uint32_t own_class =
        word_at(facts, REVISION_AND_CLASS + 2) << 8 | byte_at(facts, REVISION_AND_CLASS + 1);
    function->class_code = facts->class_code != 0 ? facts->class_code : own_class;
    function->bus_master = (word_at(facts, COMMAND) & COMMAND_BUS_MASTER) != 0;
    function->asleep = facts->asleep;
    function->is_virtual = facts->is_virtual || function->vendor_id == 0xffff;
    function->is_bridge =
        header_type(facts) == HEADER_BRIDGE || header_type(facts) == HEADER_CARDBUS;
    if (function->is_bridge) {
        function->secondary_bus = byte_at(facts, SECONDARY_BUS);
        function->subordinate_bus = byte_at(facts, SUBORDINATE_BUS);
    }
}

void pci_function_decode(const struct pci_facts *facts, struct pci_function *function)
{
    *function = (struct pci_function){.facts = *facts};
    TEXT_COPY(function->id, pci_address_format(facts->address).text);
    /* The vendor cannot tell: that of a virtual function reads as all ones too. */
    function->answers = facts->config_size >= CONFIG_HEADER_SIZE && header_type(facts) != 0x7f;
    if (!function->answers) {
        return;
    }
    decode_header(function);
    function->capabilities_read =
        !pci_header_has_capabilities(facts->config) || facts->config_size >= CONFIG_STANDARD_SIZE;
    if (function->capabilities_read) {
        decode_capabilities(function);
    } else if (facts->link_reported) {
        function->role = function->is_bridge ? PCIE_ROLE_UNSURE : PCIE_ROLE_DEVICE;
        function->link_capable = facts->reported_capable;
        function->link_running = facts->reported_running;
    }
}
