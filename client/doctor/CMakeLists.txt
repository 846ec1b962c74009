capsd_library(doctor
  SOURCES doctor.cc installer.cc machine.cc remedies.cc report.cc
          build_findings.cc code_findings.cc device_findings.cc driver_findings.cc
          extension_findings.cc install_findings.cc kernel_library_findings.cc library_findings.cc
          library_copy_findings.cc overwritten_findings.cc pin_findings.cc image_findings.cc
          image_search.cc checkout_findings.cc compiler_findings.cc process_findings.cc run.cc
          trial_runner.cc
  DEPS capsd_compilers capsd_code_scan capsd_frameworks capsd_runtime capsd_visibility)
capsd_embed(capsd_doctor trials_py.inc trials.py)
