- name: Compare the runs
  ansible.builtin.shell:
    cmd: |
      set -- --as batch
      {% for host in groups.rack %}
      {% set why = hostvars[host].qualify_problem | default('left out by --limit') %}
      if {{ 'false' if why is match('not started') else 'true' }} && [ -d runs/{{ host | quote }} ]; then
          set -- "$@" runs/{{ host | quote }} --pubkey {{ (qualify_key_folder ~ '/' ~ host ~ '.pub') | quote }}
      else
          set -- "$@" --missing {{ (host ~ '=' ~ why.split() | join(' ')) | quote }}
      fi
      {% endfor %}
      {{ qualify_program | quote }} compare "$@" --format html >rack.html
      {{ qualify_program | quote }} compare "$@" --format json >rack.json
      {{ qualify_program | quote }} compare "$@"
    chdir: "{{ qualify_batch_folder }}"
  register: qualify_comparison
  failed_when: qualify_comparison.rc not in [0, 1, 3]

- name: Show the comparison
  ansible.builtin.debug:
    msg: "{{ qualify_comparison.stdout }}"

- name: Give the verdict
  ansible.builtin.assert:
    that: qualify_comparison.rc == 0
    success_msg: "PASS: {{ qualify_batch_folder }}/rack.html"
    fail_msg: >-
      {{ 'FAIL' if qualify_comparison.rc == 1 else 'INCOMPLETE' }}:
      {{ qualify_batch_folder }}/rack.html
