#include "backends/gl/context_marker.h"

#include <random>

namespace texelrt::gl {

ContextMarker::ContextMarker(const Api& gl) : gl_(gl) {
  const GLint savedBinding = gl.queryInteger(GL_VERTEX_ARRAY_BINDING);
  gl.GenVertexArrays(1, &vertexArray_);
  gl.BindVertexArray(vertexArray_);
  std::random_device entropy;
  // 16 bits per divisor remain exact in a driver that answers integer queries through a float.
  std::uniform_int_distribution<GLint> distribution(1, 0xFFFF);
  for (GLuint attribute = 0; attribute < id_.size(); ++attribute) {
    id_[attribute] = distribution(entropy);
    gl.VertexAttribDivisor(attribute, id_[attribute]);
  }
  gl.BindVertexArray(savedBinding);
}

ContextMarker::~ContextMarker() {
  if (isCurrent()) gl_.DeleteVertexArrays(1, &vertexArray_);
}

bool ContextMarker::isCurrent() const {
  // Binding a name that is not yet an object would create one, or raise an error.
  if (gl_.IsVertexArray(vertexArray_) != GL_TRUE) return false;
  const GLint savedBinding = gl_.queryInteger(GL_VERTEX_ARRAY_BINDING);
  gl_.BindVertexArray(vertexArray_);
  Id actualId{};
  for (GLuint attribute = 0; attribute < actualId.size(); ++attribute)
    gl_.GetVertexAttribiv(attribute, GL_VERTEX_ATTRIB_ARRAY_DIVISOR, &actualId[attribute]);
  gl_.BindVertexArray(savedBinding);
  return actualId == id_;
}

}  // namespace texelrt::gl
