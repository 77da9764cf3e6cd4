target_sources(shard PRIVATE
    assemble.c
    block.c
    boundary.c
    dist_matrix.c
    fetch.c
    hints.c
    host_rows.c
    matching.c
    ordering.c
    properties.c
    rigid_body.c
    row_block.c
    split.c
    triplets.c
    value_map.c
    vectors.c
)
