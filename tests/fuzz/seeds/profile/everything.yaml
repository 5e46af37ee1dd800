name: seed
watch:
  - {check: mce, max_corrected: none}
stages:
  - name: load
    duration: 1 day 12 hours
    steps:
      - &small {check: memory, size: 80 %, algorithms: [march, move]}
      - <<: *small
        Size: 2 GB
      - check: disk
        max-latency: 1.5s
        one_at_a_time: yes
      - {check: tape, optional: true, block_sizes: "512B, 64K"}
  - steps:
      - check: inventory
