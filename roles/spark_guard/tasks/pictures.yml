---
- name: Draw the start-ups and the memory incidents
  sparkedge.inference.memory_pictures:
  register: __spark_guard_drawn

- name: Save the pictures on the controller
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
    folder: "{{ spark_guard_pictures_dir }}/{{ inventory_hostname }}"
  block:
    - name: Make the host's folder
      ansible.builtin.file:
        path: "{{ folder }}"
        state: directory
        mode: "0755"
      when: __spark_guard_drawn.pictures | length > 0

    - name: Save each picture
      ansible.builtin.copy:
        dest: "{{ folder }}/{{ item | basename }}"
        content: "{{ __spark_guard_drawn.pictures[item] }}"
        mode: "0644"
      loop: "{{ __spark_guard_drawn.pictures | list }}"
      diff: false

    - name: Say where they are
      sparkedge.inference.show:
        text: "{{ __spark_guard_drawn.pictures | length }} pictures in {{ folder }}"
