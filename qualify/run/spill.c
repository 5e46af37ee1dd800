#include "qualify/run/spill.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/stamp.h"
#include "qualify/state.h"
#include "reports/folder.h"
#include "reports/journal/writer.h"

struct search {
    const json_t *records;
    size_t found; /* the journal holds this many of them */
    struct phrase run;
};

static bool is_same_record(const json_t *written, const json_t *record)
{
    json_t *bare = json_deep_copy(written);
    json_object_del(bare, "prev");
    json_object_del(bare, "hash");
    struct buffer one = {0}, other = {0};
    json_add_compact(&one, bare);
    json_add_compact(&other, record);
    bool same = text_equal(buffer_text(&one), buffer_text(&other));
    buffer_free(&other);
    buffer_free(&one);
    json_decref(bare);
    return same;
}

static void look_at(void *context, json_t *written)
{
    struct search *search = context;
    const json_t *next = json_array_get(search->records, search->found);
    if (text_equal(get_text(written, "type"), "run_start")) {
        TEXT_COPY(search->run.text, get_text(written, "run"));
    }
    search->found += next != NULL &&
                     text_equal(get_text(written, "time"), get_text(next, "time")) &&
                     is_same_record(written, next);
}

/* Given a `run`, it leaves another run's journal alone: a folder can be emptied and used again. */
static bool catch_up(const char *folder, const char *run, const json_t *records,
                     struct error *error)
{
    struct search search = {.records = records};
    struct journal_reader reader = {.take = look_at, .context = &search};
    if (!journal_read(folder, &reader, error)) {
        return false;
    }
    if (run != NULL && !text_equal(run, search.run.text)) {
        return true;
    }
    struct journal journal = {.fd = -1};
    bool ok = journal_reopen(&journal, folder, &reader, error);
    for (size_t i = search.found; ok && i < json_array_size(records); i++) {
        (void)journal_append(&journal, json_array_get(records, i));
    }
    ok = ok && (journal_sync(&journal) || error_set(error, "%s", journal.failure.message));
    journal_close(&journal);
    return ok;
}

bool spill_catch_up(const char *folder, const json_t *records, struct error *error)
{
    return catch_up(folder, NULL, records, error);
}

static struct name_list places_for(const char *folder)
{
    struct name_list places = {0};
    char *near = text_printf("%s/unwritten.json", folder);
    char *far = state_path(phrase_printf("unwritten-%08" PRIx32 ".json", stamp_device(folder)).text,
                           &(struct error){0});
    name_list_add(&places, near);
    if (far != NULL) {
        name_list_add(&places, far);
    }
    free(far);
    free(near);
    return places;
}

bool spill_save(const char *folder, const char *run, json_t *records, struct error *error)
{
    json_t *spill = json_object();
    put_text(spill, "run", run);
    put(spill, "records", json_incref(records));
    struct buffer text = {0};
    json_add_compact(&text, spill);
    struct name_list places = places_for(folder);
    bool saved = false;
    for (size_t i = 0; !saved && i < places.count; i++) {
        saved = file_replace(places.names[i], text.data, text.length, error);
    }
    name_list_free(&places);
    buffer_free(&text);
    json_decref(spill);
    return saved;
}

static bool recover_from(const char *path, const char *folder, struct error *error)
{
    json_t *spill = json_load_file(path, 0, NULL);
    bool ok = (spill != NULL || error_set(error, "it cannot be read")) &&
              catch_up(folder, get_text(spill, "run"), json_object_get(spill, "records"), error);
    json_decref(spill);
    if (ok) {
        unlink(path);
    }
    return ok || error_wrap(error, "the run's last records are still in %s", path);
}

bool spill_recover(const char *folder, struct error *error)
{
    struct name_list places = places_for(folder);
    bool ok = true;
    for (size_t i = 0; ok && i < places.count && !folder_is_signed(folder); i++) {
        ok = access(places.names[i], F_OK) != 0 || recover_from(places.names[i], folder, error);
    }
    name_list_free(&places);
    return ok;
}
