#include "host/verify/devices.h"

#include <stdlib.h>
#include <string.h>

#include "host/verify/emu/emu.h"
#include "host/verify/ptx/device.h"

// The first two list GPUs by number, so "0" is one GPU. The last counts them.
static bool slurm_gave_a_gpu(void) {
    const char *job = getenv("SLURM_JOB_GPUS"), *step = getenv("SLURM_STEP_GPUS");
    const char *count = getenv("SLURM_GPUS_ON_NODE");
    return (job && *job) || (step && *step) || (count && strtol(count, NULL, 10) > 0);
}

bool sb_may_forgo_gpu(const sb_error *why, sb_error *error) {
    return !slurm_gave_a_gpu() ||
           sb_fail(error, why->cause, "Slurm gave this task a GPU, but %s", why->message);
}

sb_device *sb_device_open(const sb_variant *variant, const char *name, const sb_gpu *emulated,
                          bool checked, sb_error *error) {
    if (strcmp(name, "cuda") == 0)
        return sb_cuda_open(error);
    const bool any = !sb_device_is_emulated(name);
    sb_error why;
    sb_device *device = any ? sb_cuda_open(&why) : NULL;
    if (device || (any && !sb_may_forgo_gpu(&why, error)))
        return device;
    const bool ptx = any ? variant && sb_needs_ptx(variant) : strcmp(name, "ptx") == 0;
    device = (ptx ? sb_ptx_open : sb_emu_open)(emulated, checked, error);
    if (device && any && why.cause == SB_GPU_UNUSABLE)
        snprintf(device->fallback, sizeof device->fallback, "%s", why.message);
    return device;
}

bool sb_device_is_emulated(const char *name) {
    return strcmp(name, "emu") == 0 || strcmp(name, "ptx") == 0;
}
