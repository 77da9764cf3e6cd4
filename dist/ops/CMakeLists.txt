target_sources(shard PRIVATE
    convert.c
    dense.c
    derived.c
    filter.c
    pipeline.c
    product.c
    refresh.c
    schedule.c
    selection.c
    shipment.c
    sides.c
    sptrsv.c
    sum.c
    transpose.c
    window.c
)
