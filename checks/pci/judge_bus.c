/* A PCI or PCI-X bus has one mode for all of its cards, and the slowest card sets it. */
#include "checks/pci/judge.h"

#define DEVICES_PER_BUS 32
/* So that a full bus still fits a message. */
#define CARDS_NAMED 3

/* The functions that share a device number. */
struct card {
    const struct pci_function *first;
    struct pci_hop hop; /* of its slowest function */
    bool storage;       /* it is a storage controller, or leads to one */
    bool could_use_more;
};

struct bus {
    const struct pci_function *bridge;
    enum bus_mode running;
    struct card cards[DEVICES_PER_BUS];
    size_t count;
};

/* A bridge gains nothing from a faster bus unless a device behind it would. */
static bool outruns(const struct pci_tree *tree, const struct pci_function *top, enum bus_mode mode)
{
    for (size_t i = 0; i < tree->count; i++) {
        const struct pci_function *function = &tree->functions[i];
        if (!function->is_bridge && pci_is_within(function, top) &&
            (function->role != PCIE_ROLE_NONE || function->bus_capable.mode > mode)) {
            return true;
        }
    }
    return false;
}

static void add_member(const struct pci_tree *tree, struct bus *bus,
                       const struct pci_function *member)
{
    struct pci_hop hop = pci_hop_of(tree, member);
    if (hop.kind != HOP_BUS || member->is_virtual) {
        return;
    }
    bus->running = hop.bus.running.mode;
    if (bus->count == 0 ||
        bus->cards[bus->count - 1].first->facts.address.device != member->facts.address.device) {
        bus->cards[bus->count++] = (struct card){.first = member, .hop = hop};
    }
    struct card *card = &bus->cards[bus->count - 1];
    if (hop.bus.capable.mode < card->hop.bus.capable.mode) {
        card->hop = hop;
    }
    card->storage = card->storage || pci_storage_within(tree, member) != NULL;
    card->could_use_more = card->could_use_more || outruns(tree, member, bus->running);
}

/* A bus that may be at 66 MHz is given the benefit of the doubt. */
static enum bus_mode best_case(enum bus_mode running)
{
    return running == BUS_MODE_PCI_33_OR_66 ? BUS_MODE_PCI_66 : running;
}

static bool is_below_expected(const struct bus *bus, const struct card *card)
{
    return card->could_use_more && best_case(bus->running) < card->hop.bus.expected.mode;
}

static bool has_reduced_clock(const struct bus *bus, const struct card *card)
{
    return is_below_expected(bus, card) &&
           bus_mode_is_reduced_clock(bus->running, card->hop.bus.expected.mode);
}

static bool is_slowed(const struct bus *bus, const struct card *card)
{
    return is_below_expected(bus, card) && !has_reduced_clock(bus, card);
}

static bool holds_back(const struct bus *bus, const struct card *card)
{
    enum bus_mode capable = card->hop.bus.capable.mode;
    return capable <= best_case(bus->running) || bus_mode_is_reduced_clock(bus->running, capable);
}

typedef bool card_test(const struct bus *bus, const struct card *card);

/* A storage controller if one passes the test, else the first card that does, else NULL. */
static const struct card *find_card(const struct bus *bus, card_test *test)
{
    const struct card *found = NULL;
    for (size_t i = 0; i < bus->count; i++) {
        const struct card *card = &bus->cards[i];
        if (test(bus, card) && (found == NULL || (card->storage && !found->storage))) {
            found = card;
        }
    }
    return found;
}

static void list_cards(struct buffer *text, const struct bus *bus, card_test *test)
{
    size_t listed = 0;
    for (size_t i = 0; i < bus->count; i++) {
        const struct card *card = &bus->cards[i];
        if (!test(bus, card)) {
            continue;
        }
        buffer_printf(text, "%s%s", listed > 0 ? " and " : "", card->first->id);
        if (listed++ < CARDS_NAMED) {
            buffer_printf(text, " (%s, capable of %s)", pci_function_name(card->first).text,
                          bus_mode_name(card->hop.bus.capable.mode));
        }
    }
}

static void judge_mode(const struct bus *bus, enum pci_problem_kind kind, card_test *affected,
                       struct pci_problems *problems)
{
    const struct card *card = find_card(bus, affected);
    if (card == NULL) {
        return;
    }
    struct buffer text = {0};
    buffer_printf(&text, "the bus runs at %s, though bridge %s supports %s; that slows ",
                  bus_mode_name(bus->running), bus->bridge->id,
                  bus_mode_name(bus->bridge->secondary_capable.mode));
    list_cards(&text, bus, affected);
    if (kind == PROBLEM_SLOW_BUS && find_card(bus, holds_back) != NULL) {
        buffer_printf(&text, "; it is held back by ");
        list_cards(&text, bus, holds_back);
    } else if (kind == PROBLEM_SLOW_BUS) {
        buffer_printf(&text, "; no card explains it, so a jumper, firmware or the board does");
    }
    struct pci_problem *problem =
        pci_problem_add(problems, kind, card->first, "%s", buffer_text(&text));
    buffer_free(&text);
    problem->only_warn = !card->storage;
    TEXT_COPY(problem->running, bus_mode_name(bus->running));
    TEXT_COPY(problem->expected, bus_mode_name(card->hop.bus.expected.mode));
}

static void judge_slot(const struct bus *bus, const struct card *card,
                       struct pci_problems *problems)
{
    struct bus_speed capable = card->hop.bus.capable;
    struct bus_speed slot = bus->bridge->secondary_capable;
    if ((card->could_use_more && capable.mode > slot.mode) ||
        (capable.bits == 64 && slot.bits == 32)) {
        pci_problem_add(problems, PROBLEM_SLOT_LIMIT, card->first,
                        "%s supports %s; bridge %s allows %s", pci_function_name(card->first).text,
                        bus_format_speed(capable).text, bus->bridge->id,
                        bus_format_speed(slot).text);
    }
}

void pci_judge_bus(const struct pci_tree *tree, const struct pci_function *bridge,
                   struct pci_problems *problems)
{
    struct bus bus = {.bridge = bridge};
    for (const struct pci_function *member = pci_next_child(tree, bridge, NULL); member != NULL;
         member = pci_next_child(tree, bridge, member)) {
        add_member(tree, &bus, member);
    }
    if (bus.running != BUS_MODE_UNKNOWN) {
        judge_mode(&bus, PROBLEM_SLOW_BUS, is_slowed, problems);
        judge_mode(&bus, PROBLEM_REDUCED_CLOCK, has_reduced_clock, problems);
    }
    for (size_t i = 0; i < bus.count; i++) {
        judge_slot(&bus, &bus.cards[i], problems);
    }
}
