#include "qualify/outbound/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "reports/archive/pack.h"
#include "reports/folder.h"

struct phrase upload_name(const json_t *start)
{
    return phrase_printf("qualify-%.60s-%.16s", safe_file_name(get_text(start, "host")).text,
                         safe_file_name(get_text(start, "run")).text);
}

/* A file, because the request states its length and a retry sends it again. */
int upload_pack(const char *folder, const char *name, struct error *error)
{
    const char *chosen = getenv("TMPDIR");
    const char *place = chosen != NULL && chosen[0] != '\0' ? chosen : "/tmp";
    char *path = text_printf("%s/qualify-XXXXXX", place);
    int fd = mkostemp(path, O_CLOEXEC);
    bool ok = (fd >= 0 && unlink(path) == 0) || error_errno(error, errno, "cannot create a file");
    free(path);
    if (ok && folder_pack(folder, name, fd, error)) {
        return fd;
    }
    error_prefix(error, "packing the run in %s ($TMPDIR)", place);
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

bool upload_send(const json_t *settings, const char *name, int archive,
                 struct http_failure *failure)
{
    const json_t *destination = json_object_get(settings, "upload");
    char *url =
        url_with_file_name(get_text(destination, "url"), phrase_printf("%s.tar.gz", name).text);
    struct http_request request = {
        .url = url,
        .token = get_text(destination, "token"),
        .certificates = get_text(settings, "certificates"),
        .archive = archive,
        .archive_size = lseek(archive, 0, SEEK_END),
        .most_attempts = HTTP_ATTEMPTS,
        .seconds = get_real(settings, "timeout_seconds"),
    };
    bool ok = request.archive_size > 0
                  ? http_send(&request, failure)
                  : error_errno(&failure->error, errno, "cannot measure the archive");
    free(url);
    return ok;
}
