# Actions earn snacks; then lights foretell the snacks; then the lights come on in extinction.
blocks: transfer.csv
snacks: [cookies, crackers]
contrast: same vs different
text: transfer
phases:
  - instructions: transfer
  - blocks: 1-3
  - instructions: transfer_cues
  - blocks: 4-5
  - instructions: transfer_test
  - blocks: 6-7
