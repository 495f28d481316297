#include "base/machine.h"
#include "base/text.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

void *cg_allocate_buffer(cg_error *error, int64_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, bytes >= CG_HUGE_PAGE ? (size_t)CG_HUGE_PAGE : 128, (size_t)bytes) != 0) {
        cg_fail(error, "out of host memory for %s; lower --memory or use more nodes",
                cg_bytes_text((double)bytes).text);
        return NULL;
    }
    if (bytes >= CG_HUGE_PAGE)
        (void)madvise(memory, (size_t)(bytes / CG_HUGE_PAGE * CG_HUGE_PAGE), MADV_HUGEPAGE); /* a hint only */
    return memory;
}

/* The rest of the first line of a file that holds `key`, or false. */
static bool find_line(const char *path, const char *key, char *rest, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, key);
    if (found)
        cg_format(rest, size, "%.*s", (int)strcspn(found + strlen(key), "\n"), found + strlen(key));
    return fclose(file) == 0 && found;
}

/* Number `field` (from 0) after `key` in a file, or -1. */
static int64_t read_number(const char *folder, const char *name, const char *key, int field) {
    char path[PATH_MAX], rest[256], *at = rest;
    if (!cg_format(path, sizeof path, "%s/%s", folder, name) || !find_line(path, key, rest, sizeof rest))
        return -1;
    int64_t value = -1;
    for (int i = 0; i <= field; i++) {
        char *start = at;
        value = strtoll(start, &at, 10);
        if (at == start)
            return -1;
    }
    return value;
}

/* The least that `limit` gives over this process's control group and its parents, in version 1 or 2. */
static int64_t cgroup_limit(const char *controller, const char *key, int64_t (*limit)(const char *folder)) {
    char group[PATH_MAX] = "", folder[PATH_MAX];
    bool version_1 = find_line("/proc/self/cgroup", key, group, sizeof group);
    if (!version_1)
        find_line("/proc/self/cgroup", "0::", group, sizeof group);
    int64_t least = INT64_MAX;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        cg_format(folder, sizeof folder, "/sys/fs/cgroup/%s%s", version_1 ? controller : "", group);
        least = cg_min(least, limit(folder));
    }
    return least;
}

/* The page cache counts towards a group's use but gives way, so only anonymous memory is taken off. */
static int64_t memory_room(const char *folder) {
    int64_t limit =
        cg_max(read_number(folder, "memory.max", "", 0), read_number(folder, "memory.limit_in_bytes", "", 0));
    int64_t used = read_number(folder, "memory.stat", "total_rss ", 0);
    if (used < 0)
        used = read_number(folder, "memory.stat", "anon ", 0);
    return limit < 0 ? INT64_MAX : limit - cg_max(used, 0);
}

static int64_t cpu_room(const char *folder) {
    int64_t quota = cg_max(read_number(folder, "cpu.max", "", 0), read_number(folder, "cpu.cfs_quota_us", "", 0));
    int64_t period = cg_max(read_number(folder, "cpu.max", "", 1), read_number(folder, "cpu.cfs_period_us", "", 0));
    return quota > 0 && period > 0 ? cg_ceil_div(quota, period) : INT64_MAX;
}

int64_t cg_env_integer(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    int64_t value = 0;
    return text && cg_parse_integer(text, &value) && value > 0 ? value : otherwise;
}

int64_t cg_total_host_memory(void) {
    return cg_max(sysconf(_SC_PHYS_PAGES), 0) * cg_max(sysconf(_SC_PAGESIZE), 0);
}

int64_t cg_host_memory_share(int sharing) {
    int64_t available = read_number("/proc", "meminfo", "MemAvailable:", 0) * CG_KIB;
    int64_t node =
        cg_min(available > 0 ? available : cg_total_host_memory(), cgroup_limit("memory", ":memory:", memory_room));
    int64_t slurm = cg_env_integer("SLURM_MEM_PER_NODE",
                                   cg_env_integer("SLURM_MEM_PER_CPU", 0) * cg_env_integer("SLURM_CPUS_ON_NODE", 0));
    int64_t share = (slurm ? cg_min(node, slurm * CG_MIB) : node) / sharing;
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        share =
            cg_min(share, (int64_t)address_space.rlim_cur - read_number("/proc/self", "status", "VmSize:", 0) * CG_KIB);
    return cg_max(share, 0);
}

int cg_cpu_quota(void) {
    return (int)cg_min(cgroup_limit("cpu", "cpu,cpuacct:", cpu_room), INT32_MAX);
}

int cg_job_cores(void) {
    cpu_set_t parent;
    if (sched_getaffinity(getppid(), sizeof parent, &parent) != 0)
        return 1;
    return (int)cg_min(cg_min(CPU_COUNT(&parent), cg_cpu_quota()), cg_env_integer("SLURM_CPUS_ON_NODE", INT32_MAX));
}
