# A key that comes with a report proves nothing. This one comes before the run exists, from a host
# that SSH has authenticated, and is never replaced.
- name: Read the host's public key, making the pair if need be
  ansible.builtin.shell: >-
    { test -e {{ qualify_state }}/qualify.key || qualify keygen >/dev/null; }
    && cat {{ qualify_state }}/qualify.pub
  become: true
  register: qualify_host_key
  changed_when: false

- name: Pin the key on the controller
  ansible.builtin.copy:
    content: "{{ qualify_host_key.stdout }}\n"
    dest: "{{ qualify_key_file }}"
    force: false
    mode: "0644"
  delegate_to: localhost

- name: Check the key against the pinned one
  ansible.builtin.assert:
    that: qualify_host_key.stdout_lines[-1] in lookup('file', qualify_key_file)
    fail_msg: >-
      its signing key is not the one in {{ qualify_key_file }}; if the host was reinstalled,
      move that file away
    quiet: true
