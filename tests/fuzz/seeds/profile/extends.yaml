extends: quick
name: "mine"
