#include "bench/sweep/ranges.h"

#if SB_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain(void) {
    static nvtxDomainHandle_t handle;
    if (!handle)
        handle = nvtxDomainCreateA("shapbench");
    return handle;
}

void sb_nvtx_push(const char *name) {
    const nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxDomainRangePushEx(domain(), &range);
}

bool sb_nvtx_pop(bool ok) {
    nvtxDomainRangePop(domain());
    return ok;
}
#endif
