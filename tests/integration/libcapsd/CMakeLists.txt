# A sanitized library needs more than libc, and a program that was built with the same sanitizer.
if(TARGET capsd_client AND NOT CAPSD_SANITIZE)
  capsd_pytest(libcapsd .)
endif()
