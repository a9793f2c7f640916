bench_sources += files('cli.c', 'flags.c', 'held.c', 'spawn.c', 'statistics.c', 'text.c', 'worker.c')
bench_sources += vcs_tag(command: ['git', 'describe', '--always', '--dirty', '--abbrev=12'],
                         fallback: 'unknown', input: 'commit.c.in', output: 'commit.c')
