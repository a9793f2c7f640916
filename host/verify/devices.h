// The choice among the devices that run GPU variants: "cuda", "ptx", "emu" or "auto".
#ifndef SB_HOST_VERIFY_DEVICES_H
#define SB_HOST_VERIFY_DEVICES_H

#include "host/runtime/variants.h"

// "ptx" and "emu" stand for the GPU `emulated`, and find races if `checked`.
//
// "auto" is "cuda" where a GPU answers. Otherwise it is "emu", or "ptx" if `variant` is one that
// only nvcc compiles; that may be null. If the machine has a GPU that does not answer, the device's
// `fallback` says why. It fails instead in a Slurm task that was given a GPU.
sb_device *sb_device_open(const sb_variant *variant, const char *name, const sb_gpu *emulated,
                          bool checked, sb_error *error);

// After sb_cuda_open has failed with `why`: fails too in a Slurm task that was given a GPU.
bool sb_may_forgo_gpu(const sb_error *why, sb_error *error);

// Whether the name asks for a device that runs on the CPU.
bool sb_device_is_emulated(const char *name);

#endif
