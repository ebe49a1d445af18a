# The GPUs of this machine, a process on each.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 8
