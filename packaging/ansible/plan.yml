# Installs the package, and shows what rack.yml would test and erase. It starts no run.
- name: Plan the runs
  hosts: rack
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: {name: qualify, tasks_from: consent}
    - ansible.builtin.import_role: {name: qualify, tasks_from: install}
    - ansible.builtin.import_role: {name: qualify, tasks_from: plan}
