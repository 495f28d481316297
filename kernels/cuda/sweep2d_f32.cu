// Each element type has a file of its own, so that they compile side by side.
#include "kernels/cuda/sweep2d_choice.cuh"

template cg::SweepKernel cg::fused_2d<float>(const cg_device *, const cg_sweep_args &);
