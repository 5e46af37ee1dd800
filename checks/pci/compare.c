#include "checks/pci/compare.h"

struct observed {
    enum pci_family family; /* FAMILY_ANY when unknown */
    struct pcie_link link;
    struct bus_speed bus;
    struct phrase text;
};

static struct observed observe(const struct pci_tree *tree, const struct pci_function *function)
{
    struct pci_hop hop = pci_hop_of(tree, function);
    struct observed seen = {.bus = hop.bus.running, .text = bus_format_speed(hop.bus.running)};
    if (hop.kind == HOP_LINK) {
        seen.family = FAMILY_EXPRESS;
        seen.link = pcie_link_is_known(hop.link.running) ? hop.link.running : seen.link;
        seen.text = phrase_printf("PCIe %s", pcie_format_link(seen.link).text);
    } else if (seen.bus.mode != BUS_MODE_UNKNOWN) {
        seen.family = seen.bus.mode >= BUS_MODE_PCIX_66 ? FAMILY_PCIX : FAMILY_CONVENTIONAL;
    } else if (hop.kind == HOP_NONE) {
        seen.text = phrase_printf("that it has no link above it; name the card, not its port");
    } else if (!function->answers) {
        seen.text = phrase_printf("that it does not answer");
    } else if (hop.kind == HOP_UNREADABLE) {
        seen.text = phrase_printf("its header; only root may read the rest");
    } else if (function->parent == NULL) {
        seen.text = phrase_printf("a root bus, whose mode no bridge reports");
    }
    return seen;
}

static enum standing standing_of(unsigned found, unsigned wanted)
{
    if (found == wanted) {
        return STANDING_MATCH;
    }
    return found == 0 ? STANDING_UNREADABLE : found < wanted ? STANDING_BELOW : STANDING_OTHER;
}

static struct comparison compare_mode(enum pci_family wanted, const struct observed *seen)
{
    static const char *const names[] = {[FAMILY_CONVENTIONAL] = "conventional PCI",
                                        [FAMILY_PCIX] = "PCI-X",
                                        [FAMILY_EXPRESS] = "PCIe"};
    enum standing standing = standing_of(seen->family, wanted);
    /* PCI-X and PCIe alone say nothing of the speed, so the rules for it stay. */
    return (struct comparison){
        phrase_printf("%s", names[wanted]), seen->text,
        wanted == FAMILY_EXPRESS && standing == STANDING_BELOW ? STANDING_OTHER : standing,
        PROBLEM_SLOW_BUS, wanted == FAMILY_CONVENTIONAL};
}

static struct comparison compare_link(struct phrase expected, enum standing standing,
                                      enum pci_problem_kind shortfall, const struct observed *seen)
{
    bool parallel = seen->family == FAMILY_CONVENTIONAL || seen->family == FAMILY_PCIX;
    return (struct comparison){expected, seen->text, parallel ? STANDING_OTHER : standing,
                               shortfall, true};
}

static struct comparison compare_clock(unsigned wanted, const struct observed *seen)
{
    enum standing standing = standing_of(bus_mode_megatransfers(seen->bus.mode), wanted);
    if (seen->bus.mode == BUS_MODE_PCI_33_OR_66 && wanted <= 66) {
        standing = STANDING_UNREADABLE;
    }
    return (struct comparison){phrase_printf("%u MHz", wanted), seen->text,
                               seen->family == FAMILY_EXPRESS ? STANDING_OTHER : standing,
                               PROBLEM_SLOW_BUS, true};
}

static struct comparison compare_bits(unsigned wanted, const struct observed *seen)
{
    enum standing standing = standing_of(seen->bus.bits, wanted);
    return (struct comparison){phrase_printf("%u-bit", wanted), seen->text,
                               seen->family == FAMILY_EXPRESS ? STANDING_OTHER : standing,
                               PROBLEM_SLOW_BUS, false};
}

static struct comparison compare_bus_master(bool wanted, const struct pci_function *function)
{
    struct comparison result = {
        phrase_printf("bus mastering %s", wanted ? "on" : "off"),
        phrase_printf("bus mastering %s", function->bus_master ? "on" : "off"),
        standing_of(1U + function->bus_master, 1U + wanted), PROBLEM_BUS_MASTER_OFF, true};
    /* Drivers clear the bit when they put a device to sleep. */
    if (!function->answers || (function->asleep && !function->bus_master)) {
        result.found = phrase_printf("that it is asleep or does not answer");
        result.standing = STANDING_UNREADABLE;
    }
    return result;
}

struct comparisons pci_compare(const struct pci_expectation *wanted, const struct pci_tree *tree,
                               const struct pci_function *function)
{
    struct observed seen = observe(tree, function);
    struct comparisons all = {0};
    if (wanted->family != FAMILY_ANY) {
        all.items[all.count++] = compare_mode(wanted->family, &seen);
    }
    if (wanted->link.generation > 0) {
        all.items[all.count++] = compare_link(
            pcie_format_speed(wanted->link.generation),
            standing_of(seen.link.generation, wanted->link.generation), PROBLEM_SLOW_LINK, &seen);
    } else if (wanted->megatransfers > 0) {
        all.items[all.count++] = compare_clock(wanted->megatransfers, &seen);
    }
    if (wanted->link.lanes > 0) {
        all.items[all.count++] = compare_link(phrase_printf("x%u", wanted->link.lanes),
                                              standing_of(seen.link.lanes, wanted->link.lanes),
                                              PROBLEM_NARROW_LINK, &seen);
    } else if (wanted->bits > 0) {
        all.items[all.count++] = compare_bits(wanted->bits, &seen);
    }
    if (wanted->cares_for_bus_master) {
        all.items[all.count++] = compare_bus_master(wanted->bus_master, function);
    }
    return all;
}
