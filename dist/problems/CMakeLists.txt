target_sources(shard PRIVATE coordinates.c elasticity.c problems.c stencils.c)
