---
namespace: sparkedge
name: inference
version: 0.1.0
readme: README.md
authors:
  - The sparkedge.inference maintainers
description: A TLS-secured, authenticated, OpenAI-compatible vLLM endpoint on an NVIDIA DGX Spark, behind nginx
license:
  - GPL-3.0-or-later
tags: [ai, linux, infrastructure, vllm, nginx]
dependencies: {}
repository: https://example.invalid/sparkedge/inference

# An allow-list, spelled as what it leaves out: `manifest` would need distlib wherever a git URL is installed.
# A * also matches a slash. tests/packaging checks both ways, so a file that these lines drop fails a test.
build_ignore: [
  # At the top, whatever strays from one of our names.
  "[!CLRbdmpr]*",
  "C[!H]*", "CH[!A]*", "CHANGELOG.md?*", "L[!I]*", "LI[!C]*", "LICENSE?*", "R[!E]*", "RE[!A]*", "README.md?*",
  "b[!i]*", "bi[!n]*", "bin[!/]*",
  "d[!o]*", "do[!c]*", "doc[!s]*", "docs[!/]*",
  "m[!eo]*", "me[!t]*", "met[!a]*", "meta[!/]*",
  "mo[!n]*", "mon[!i]*", "monit[!o]*", "monitor[!i]*", "monitoring[!/]*",
  "p[!l]*", "pl[!au]*", "pla[!y]*", "play[!b]*", "playbook[!s]*", "playbooks[!/]*",
  "plu[!g]*", "plug[!i]*", "plugin[!s]*", "plugins[!/]*",
  "r[!o]*", "ro[!l]*", "rol[!e]*", "role[!s]*", "roles[!/]*",
  # Below it, hidden files and every type but .js, .md, .py, .service, .svg, .timer, .yml and the dashboard's .json.
  "*/.*", "*.[!0-9jmpsty]*", "*.j[!s]*", "*.m[!d]*", "*.p[!y]*", "*.s[!ev]*", "*.t[!i]*", "*.y[!m]*",
  "*.md?*", "*.py?*", "*.yml?*", "[!m]*.js?*",
  # In each folder, what is not of its kind.
  "bin/[!s]*", "bin/s[!p]*", "bin/*.*", "docs/*[!dgs]", "docs/*[!emv]?", "docs/*/*[!g]",
  "meta/[!r]*", "meta/*[!l]",
  "monitoring/[!adp]*", "monitoring/?[!alr]*", "monitoring/*[!ln]",
  "playbooks/*[!l]", "playbooks/[!bcprst]*",
  "plugins/[!adfmp]*", "plugins/?[!cilo]*", "plugins/*.[!p]*", "plugins/*/[!_]*[!y]", "plugins/*/[!_]*[!p]y",
  "roles/[!es]*", "roles/?[!dp]*", "roles/*/*[!adelrs]", "roles/*/*[!cejlmrtk]?", "roles/*/[dmptv]*/*[!l]",
  "roles/*/files/[!rs]*", "roles/*/files/?[!op]*", "roles/*/[dv]*/[!m]*", "roles/*/*/*/*",
  # And what is of the right kind, but says that it is private.
  "*_vars", "*/core", "*/hosts", "*/inventory*", "*credential*", "*passw*", "*secret*", "*token*", "*vault*",
]
