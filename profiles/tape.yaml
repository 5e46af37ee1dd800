name: tape
description: A sweep of block sizes on the loaded cartridge, then streaming, for 2 hours in all

watch:
  - check: mce              # the kernel's log tells of resets and controller errors
    optional: true
    fast_polling: no
  - check: pci
    optional: true
    on_slow: warn           # a slow bus may be another controller's; the rates decide

stages:
  - name: tape
    duration: 2h
    steps:
      - check: tape
