target_sources(shard PRIVATE
    convert.c
    dense.c
    derived.c
    filter.c
    pipeline.c
    product.c
    refresh.c
    selection.c
    shipment.c
    sides.c
    sptrsv.c
    sum.c
    timetable.c
    transpose.c
    window.c
)
