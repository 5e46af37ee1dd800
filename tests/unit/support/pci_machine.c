#include "tests/unit/support/pci_machine.h"

#include "tests/unit/support/unit.h"

static void set_word(struct pci_facts *facts, size_t offset, unsigned value)
{
    facts->config[offset] = (uint8_t)value;
    facts->config[offset + 1] = (uint8_t)(value >> 8);
}

static void add_capability(struct pci_facts *facts, uint8_t offset, uint8_t id)
{
    facts->config[0x06] |= 0x10;
    facts->config[offset] = id;
    facts->config[offset + 1] = facts->config[0x34];
    facts->config[0x34] = offset;
}

struct pci_facts fake_device(const char *address, uint32_t class_code)
{
    struct pci_facts facts = {.config_size = 256, .driver = "fake"};
    assert_true(pci_address_parse(address, &facts.address));
    set_word(&facts, 0x00, 0x1234);
    set_word(&facts, 0x04, 0x0006);
    facts.config[0x09] = (uint8_t)class_code;
    set_word(&facts, 0x0a, class_code >> 8);
    return facts;
}

struct pci_facts fake_bridge(const char *address, unsigned secondary_bus)
{
    struct pci_facts facts = fake_device(address, 0x060400);
    facts.config[0x0e] = 1;
    facts.config[0x19] = facts.config[0x1a] = (uint8_t)secondary_bus;
    return facts;
}

struct pci_facts with_66_mhz(struct pci_facts facts)
{
    facts.config[0x06] |= 0x20;
    facts.config[0x1e] |= 0x20;
    return facts;
}

struct pci_facts with_pcix(struct pci_facts facts, unsigned status, unsigned mode)
{
    add_capability(&facts, 0x40, 0x07);
    if (facts.config[0x0e] == 1) {
        set_word(&facts, 0x42, status | mode << 6);
    }
    set_word(&facts, 0x46, status);
    return with_66_mhz(facts);
}

struct pci_facts with_express(struct pci_facts facts, unsigned type, struct pcie_link capable,
                              struct pcie_link running)
{
    add_capability(&facts, 0x80, 0x10);
    set_word(&facts, 0x82, type << 4 | 2);
    set_word(&facts, 0x8c, capable.lanes << 4 | capable.generation);
    set_word(&facts, 0x92, running.lanes << 4 | running.generation);
    return facts;
}

struct pci_tree fake_tree(const struct pci_facts *facts, size_t count)
{
    struct pci_tree tree = {0};
    for (size_t i = 0; i < count; i++) {
        pci_tree_add(&tree, &facts[i]);
    }
    pci_tree_connect(&tree);
    return tree;
}
