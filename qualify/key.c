#include "qualify/key.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qualify/state.h"

char *key_public_path(const char *secret_path)
{
    size_t ending = text_ends_with(secret_path, ".key") ? strlen(".key") : 0;
    return text_printf("%.*s.pub", (int)(strlen(secret_path) - ending), secret_path);
}

/* Of two first runs, the later finds the other's key. */
static bool create_or_lose_race(const char *path, const char *public_path, struct error *error)
{
    return key_pair_create(path, public_path, error) || error->code == EEXIST;
}

static bool load_or_create(const char *path, struct secret_key *key, struct error *error)
{
    char *public_path = key_public_path(path);
    bool has_public = access(public_path, F_OK) == 0;
    /* A public key alone means that the secret was lost or moved: the load below says so. */
    bool ok =
        (has_public || access(path, F_OK) == 0 || create_or_lose_race(path, public_path, error)) &&
        secret_key_load(path, key, error) &&
        (access(public_path, F_OK) == 0 || public_key_save(public_path, &key->public_key, error));
    free(public_path);
    return ok;
}

bool key_load(const char *path, struct secret_key *key, struct error *error)
{
    if (path != NULL) {
        return secret_key_load(path, key, error);
    }
    char *default_path = state_path(DEFAULT_KEY_NAME, error);
    if (default_path == NULL) {
        return false;
    }
    char *folder = path_parent(default_path);
    bool ok = directory_create(folder, 0777, error) ||
              error_wrap(error, "the state directory is unusable (QUALIFY_STATE_DIR moves it)");
    ok = ok && load_or_create(default_path, key, error);
    free(folder);
    free(default_path);
    return ok;
}
