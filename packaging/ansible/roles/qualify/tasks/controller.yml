# What would spoil the page must show now, not after the runs.
- name: Check the batch's name
  ansible.builtin.assert:
    that:
      - groups.rack | default([]) | length > 0
      - qualify_batch | string is match('[A-Za-z0-9][A-Za-z0-9._-]*$')
      - not ansible_check_mode
    fail_msg: >-
      The inventory needs a group `rack`, and the batch a name of letters, digits, dots and dashes:
      -e qualify_batch=NAME. In place of --check, use plan.yml.
    quiet: true

- name: Check that the controller has qualify
  ansible.builtin.command:
    argv: ["{{ qualify_program }}", compare, --help]
  delegate_to: localhost
  changed_when: false

- name: Make the controller's folders
  ansible.builtin.command:
    argv: [mkdir, -p, "{{ qualify_key_folder }}", "{{ qualify_batch_folder }}/runs",
           "{{ qualify_batch_folder }}/status"]
  delegate_to: localhost
  changed_when: false
