//! Reverse-mode derivatives, from instruction list to instruction list.
