---
# Users of the home server
users:
  owner:
    displayname: "Owner"
    password: "$argon2id$v=19$m=64,t=3,p=2$icTHgSWnm49PUaBG1T6B7A$uEVDLWaHbsA6STMEMfBtSA"
    email: owner@example.com
    phone_number: +12025550119
    groups: &everyone
      - staff
      - family

  007:
    disabled: true
    password: $2y$04$Dghs1YqgT0joc3XMBRWD3u/DK7hGYyaZo8RYJocWY6Dk67//.VCXG
    groups: *everyone
...
