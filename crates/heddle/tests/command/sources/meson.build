project('scale', 'c')
openmp = dependency('openmp')
parts = shared_library('parts', 'scale.c', 'factor.c', dependencies: openmp)
executable('from_c', 'main.c', link_with: parts, dependencies: openmp)
