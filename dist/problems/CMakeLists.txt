target_sources(shard PRIVATE elasticity.c problems.c stencils.c)
