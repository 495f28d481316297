#include "kernels/cuda/sweep_bulk.cuh"

template cg::SweepKernel cg::plain_bulk<float>(const cg_device *, const cg_sweep_args &);
