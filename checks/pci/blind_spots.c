/* What a reading of the tree cannot judge. */
#include "checks/pci/describe.h"

enum sight {
    SIGHT_NOTHING_TO_JUDGE,
    SIGHT_JUDGED,
    SIGHT_NO_ANSWER,
    SIGHT_DENIED,
    SIGHT_ROOT_BUS,
    SIGHT_NO_CLOCK,
    SIGHT_NO_LINK,
};

static const struct blind_spot {
    enum sight sight;
    const char *what;
    const char *why;
} blind_spots[] = {
    {SIGHT_NO_ANSWER, "PCI devices that do not answer",
     "they are powered down or off the bus, or their registers cannot be read"},
    {SIGHT_DENIED, "PCI bus modes", "only root may read the registers that hold them"},
    {SIGHT_ROOT_BUS, "PCI root bus speed", "no bridge reports the clock of a root bus"},
    {SIGHT_NO_CLOCK, "PCI bus clock", "the bridge does not say which clock the bus runs at"},
    {SIGHT_NO_LINK, "some PCIe links", "one end is hidden, or reports no speed or width"},
};

static enum sight sight_of(const struct pci_tree *tree, const struct pci_function *function)
{
    struct pci_hop hop = pci_hop_of(tree, function);
    if (!function->answers) {
        return SIGHT_NO_ANSWER;
    }
    if (hop.kind == HOP_NONE || !pci_is_worth_a_row(tree, function)) {
        return SIGHT_NOTHING_TO_JUDGE;
    }
    if (hop.kind == HOP_LINK) {
        /* A link at the card's own maximum is right, whatever its port supports. */
        bool settled =
            pcie_link_is_known(hop.link.expected) ||
            (function->parent == NULL && pcie_link_equal(hop.link.running, hop.link.capable));
        return pcie_link_is_known(hop.link.running) && settled ? SIGHT_JUDGED : SIGHT_NO_LINK;
    }
    if (function->parent == NULL) {
        return SIGHT_ROOT_BUS;
    }
    if (hop.kind == HOP_UNREADABLE) {
        return SIGHT_DENIED;
    }
    enum bus_mode mode = hop.bus.running.mode;
    return mode == BUS_MODE_UNKNOWN || mode == BUS_MODE_PCI_33_OR_66 ? SIGHT_NO_CLOCK
                                                                     : SIGHT_JUDGED;
}

size_t pci_count_judged(const struct pci_tree *tree)
{
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        count += sight_of(tree, &tree->functions[i]) == SIGHT_JUDGED;
    }
    return count;
}

#define ADDRESSES_LISTED 6U

static void describe_blind_spot(struct step *step, const struct pci_tree *tree,
                                const struct blind_spot *spot)
{
    struct buffer list = {0};
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        if (sight_of(tree, &tree->functions[i]) == spot->sight && count++ < ADDRESSES_LISTED) {
            buffer_printf(&list, "%s%s", count > 1 ? ", " : "", tree->functions[i].id);
        }
    }
    if (count > ADDRESSES_LISTED) {
        buffer_printf(&list, " and %zu more", count - ADDRESSES_LISTED);
    }
    if (count > 0) {
        step_not_tested(step, spot->what, "%s: %s", spot->why, buffer_text(&list));
    }
    buffer_free(&list);
}

void pci_describe_blind_spots(struct step *step, const struct pci_tree *tree)
{
    if (pci_count_judged(tree) == 0) {
        step_not_tested(step, "PCI link speeds",
                        "no device has a link or bus whose speed can be judged, as is usual in a "
                        "virtual machine or a partial dump");
    }
    for (size_t i = 0; i < COUNT_OF(blind_spots); i++) {
        describe_blind_spot(step, tree, &blind_spots[i]);
    }
}

void pci_describe_error_blind_spots(struct step *step, const struct pci_tree *tree)
{
    bool express = false;
    bool counted = false;
    for (size_t i = 0; i < tree->count; i++) {
        const struct pci_function *function = &tree->functions[i];
        express = express || function->role != PCIE_ROLE_NONE;
        counted = counted || function->facts.counters_read;
        if (function->answers && !function->capabilities_read) {
            step_not_tested(step, "PCI error and retraining bits",
                            "only root may read the PCIe and PCI-X status registers");
        }
    }
    if (express && !counted) {
        step_not_tested(step, "PCIe error counts",
                        "the system keeps no AER counters, so an error shows only as a status bit "
                        "that was clear at the start");
    }
}
