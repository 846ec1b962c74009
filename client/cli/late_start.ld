/* Takes the static constructors of gRPC and protobuf out of .init_array, for late_start.cc to run.
   Priorities 101 and 102 are protobuf's. */
SECTIONS {
  .late_init_array : ALIGN(8) {
    HIDDEN(capsd_late_init_begin = .);
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.0010[12])))
    KEEP(*libabsl_*.a:*(.init_array))
    KEEP(*libgpr.a:*(.init_array))
    KEEP(*libre2.a:*(.init_array))
    KEEP(*libprotobuf.a:*(.init_array))
    KEEP(*libgrpc*.a:*(.init_array))
    KEEP(*libcapsd_proto.a:*(.init_array))
    KEEP(*libcapsd_convert.a:*(.init_array))
    KEEP(*libcapsd_remote.a:*(.init_array))
    HIDDEN(capsd_late_init_end = .);
  }
} INSERT BEFORE .init_array;
