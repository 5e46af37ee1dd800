/* A controller's firmware version, which each driver shows in a place of its own. */
#include <glob.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/os/inventory.h"
#include "lib/os/linux/sysfs.h"
#include "lib/os/process.h"

static bool find_below(const char *address, const char *pattern, struct sysfs_path *found)
{
    glob_t matches = {0};
    bool ok = glob(sysfs_path("/sys/bus/pci/devices/%s/%s", address, pattern).text, 0, NULL,
                   &matches) == 0 &&
              TEXT_COPY(found->text, matches.gl_pathv[0]);
    globfree(&matches);
    return ok;
}

static struct phrase network_firmware(const char *interface)
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (char *)&info};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return (struct phrase){0};
    }
    bool ok = TEXT_COPY(request.ifr_name, interface) && ioctl(fd, SIOCETHTOOL, &request) == 0;
    close(fd);
    return phrase_printf("%.*s", ok ? (int)sizeof info.fw_version : 0, info.fw_version);
}

struct phrase os_controller_firmware(const char *address)
{
    static const char *const places[] = {
        "nvme/nvme*/firmware_rev",
        "host*/scsi_host/host*/version_fw",         /* mpt3sas, mptspi, mpi3mr */
        "host*/scsi_host/host*/firmware_revision",  /* hpsa */
        "host*/scsi_host/host*/firmware_version",   /* smartpqi */
        "host*/scsi_host/host*/fw_version",         /* qla2xxx, pm80xx */
        "host*/scsi_host/host*/fwrev",              /* lpfc */
        "host*/scsi_host/host*/host_fw_version",    /* arcmsr */
        "host*/scsi_host/host*/hba_kernel_version", /* aacraid */
        "infiniband/*/fw_ver",
    };
    struct phrase version = {0};
    struct sysfs_path path;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (find_below(address, places[i], &path) &&
            sysfs_text(path, version.text, sizeof version.text)) {
            return version;
        }
    }
    /* Under a substitute root, the name would lead to one of the real interfaces. */
    if (!os_root_is_simulated() && find_below(address, "net/*", &path)) {
        return network_firmware(path_name(path.text));
    }
    return version;
}

struct phrase os_driver_version(const char *address)
{
    struct phrase version;
    sysfs_text(sysfs_path("/sys/bus/pci/devices/%s/driver/module/version", address), version.text,
               sizeof version.text);
    return version;
}
