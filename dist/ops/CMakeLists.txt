target_sources(shard PRIVATE
    convert.c
    dense.c
    derived.c
    filter.c
    norm.c
    pipeline.c
    product.c
    refresh.c
    shipment.c
    spmv.c
    sptrsv.c
    timetable.c
    transpose.c
    window.c
)
