#include "hot.h"

extern "C" __attribute__((global)) void blend(unsigned *pixels, const unsigned *others) {
    unsigned at = __builtin_amdgcn_workitem_id_x();
    pixels[at] = average_bytes(pixels[at], others[at]);
}
