title: Mapping a shopping mall by walking it, and following a walker
dataset: walks
configurations: {all APs: {}}
