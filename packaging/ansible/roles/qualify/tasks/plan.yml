- name: Plan the run
  ansible.builtin.command:
    argv: "{{ ['qualify', 'plan'] + qualify_arguments }}"
  become: true
  register: qualify_plan
  changed_when: false

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ qualify_plan.stdout }}"
