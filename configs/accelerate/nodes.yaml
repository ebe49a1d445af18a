# Two machines of eight GPUs. Run the same command on each, with --machine_rank 0 on the first and 1 on the second.
# --corpus and --out must be on storage that both see.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16  # on all of them together
main_process_ip: 192.0.2.1  # the first machine
main_process_port: 29500
rdzv_backend: static
same_network: true
