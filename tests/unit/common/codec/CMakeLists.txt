capsd_test(codec_test SOURCES codec_test.cc DEPS capsd_codec)
