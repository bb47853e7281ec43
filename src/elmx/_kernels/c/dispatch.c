/* Picks the variant that this processor can run. */
#include "kernels.h"

extern const elmx_kernels elmx_baseline_32, elmx_baseline_64;
#ifdef ELMX_X86_VARIANTS
extern const elmx_kernels elmx_avx2_32, elmx_avx2_64, elmx_avx512_32, elmx_avx512_64;
#endif

static const elmx_kernels *const variants[][2] = {
    {&elmx_baseline_64, &elmx_baseline_32},
#ifdef ELMX_X86_VARIANTS
    {&elmx_avx2_64, &elmx_avx2_32},
    {&elmx_avx512_64, &elmx_avx512_32},
#endif
};

int elmx_best_level(void)
{
#ifdef ELMX_X86_VARIANTS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 2 : 1;
#endif
    return 0;
}

const elmx_kernels *elmx_kernels_at(int level, int single)
{
    return variants[level][single != 0];
}
