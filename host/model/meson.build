library_sources += files('network.c', 'problem.c', 'value.c', 'workload.c')
subdir('files')
