capsd_library(requirement
  SOURCES answer.cc checker.cc comparison.cc device_values.cc evaluate.cc evaluator.cc explain.cc
          gates.cc job_checker.cc job_facts.cc job_values.cc lexer.cc names.cc node_values.cc
          parser.cc requirement.cc source_text.cc term_reader.cc
  DEPS capsd_catalog capsd_visibility
  PRIVATE_DEPS capsd_os)
capsd_embed(capsd_requirement builtin_gates.inc builtin.gates)
