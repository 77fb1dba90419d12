// The examples' only kind of draw: one triangle that covers the viewport.
#pragma once

#include <GLES3/gl3.h>

#include <initializer_list>
#include <utility>

/// Draw it with glDrawArrays(GL_TRIANGLES, 0, 3).
inline GLuint createFullScreenProgram(const char* fragmentShader) {
  const char* vertexShader = R"(#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
})";
  const GLuint program = glCreateProgram();
  for (const auto& [stage, source] :
       {std::pair(GL_VERTEX_SHADER, vertexShader), std::pair(GL_FRAGMENT_SHADER, fragmentShader)}) {
    const GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glDeleteShader(shader);
  }
  glLinkProgram(program);
  return program;
}
