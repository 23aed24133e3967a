//! Files as people save them. One binary holds these tests, since each costs a link.

mod draws;
mod node_table;
mod table;
mod totals;
