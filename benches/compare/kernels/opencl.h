// The words in which OpenCL C differs from CUDA C. Every hand-written kernel follows this file.
#define KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_X ((unsigned)get_global_id(0))
#define GLOBAL_Y ((unsigned)get_global_id(1))
#define LOCAL_X ((unsigned)get_local_id(0))
#define LOCAL_Y ((unsigned)get_local_id(1))
#define GROUP_X ((unsigned)get_group_id(0))
