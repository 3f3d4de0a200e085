#define IN_FOLDER 40
